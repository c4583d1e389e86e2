<PAMDataset>
  <PAMRasterBand band="1">
    <Description>cluster</Description>
    <CategoryNames>
      <Category />
      <Category>cluster 1</Category>
      <Category>cluster 2</Category>
      <Category>cluster 3</Category>
      <Category>cluster 4</Category>
      <Category>cluster 5</Category>
      <Category>cluster 6</Category>
      <Category>cluster 7</Category>
      <Category>cluster 8</Category>
    </CategoryNames>
    <GDALRasterAttributeTable tableType="thematic">
      <FieldDefn index="0">
        <Name>Value</Name>
        <Type>0</Type>
        <Usage>5</Usage>
      </FieldDefn>
      <FieldDefn index="1">
        <Name>Name</Name>
        <Type>2</Type>
        <Usage>2</Usage>
      </FieldDefn>
      <FieldDefn index="2">
        <Name>Red</Name>
        <Type>0</Type>
        <Usage>6</Usage>
      </FieldDefn>
      <FieldDefn index="3">
        <Name>Green</Name>
        <Type>0</Type>
        <Usage>7</Usage>
      </FieldDefn>
      <FieldDefn index="4">
        <Name>Blue</Name>
        <Type>0</Type>
        <Usage>8</Usage>
      </FieldDefn>
      <FieldDefn index="5">
        <Name>Area_km2</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <Row index="0">
        <F>1</F>
        <F>cluster 1</F>
        <F>136</F>
        <F>204</F>
        <F>238</F>
        <F>0.2997</F>
      </Row>
      <Row index="1">
        <F>2</F>
        <F>cluster 2</F>
        <F>221</F>
        <F>204</F>
        <F>119</F>
        <F>0.2907</F>
      </Row>
      <Row index="2">
        <F>3</F>
        <F>cluster 3</F>
        <F>68</F>
        <F>170</F>
        <F>153</F>
        <F>0.1692</F>
      </Row>
      <Row index="3">
        <F>4</F>
        <F>cluster 4</F>
        <F>204</F>
        <F>102</F>
        <F>119</F>
        <F>0.126</F>
      </Row>
      <Row index="4">
        <F>5</F>
        <F>cluster 5</F>
        <F>51</F>
        <F>34</F>
        <F>136</F>
        <F>0.1242</F>
      </Row>
      <Row index="5">
        <F>6</F>
        <F>cluster 6</F>
        <F>153</F>
        <F>153</F>
        <F>51</F>
        <F>0.1242</F>
      </Row>
      <Row index="6">
        <F>7</F>
        <F>cluster 7</F>
        <F>17</F>
        <F>119</F>
        <F>51</F>
        <F>0.0846</F>
      </Row>
      <Row index="7">
        <F>8</F>
        <F>cluster 8</F>
        <F>170</F>
        <F>68</F>
        <F>153</F>
        <F>0.0774</F>
      </Row>
    </GDALRasterAttributeTable>
  </PAMRasterBand>
</PAMDataset>