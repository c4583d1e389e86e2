<PAMDataset>
  <PAMRasterBand band="1">
    <Description>susceptibility level</Description>
    <CategoryNames>
      <Category />
      <Category>baja</Category>
      <Category>media</Category>
      <Category>alta</Category>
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
      <FieldDefn index="6">
        <Name>Legend</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <Row index="0">
        <F>1</F>
        <F>baja</F>
        <F>0</F>
        <F>128</F>
        <F>0</F>
        <F>0.7182</F>
        <F>baja: 10% of landslides expected, 9% of unseen</F>
      </Row>
      <Row index="1">
        <F>2</F>
        <F>media</F>
        <F>255</F>
        <F>255</F>
        <F>0</F>
        <F>0.306</F>
        <F>media: 20% of landslides expected, 22% of unseen</F>
      </Row>
      <Row index="2">
        <F>3</F>
        <F>alta</F>
        <F>255</F>
        <F>0</F>
        <F>0</F>
        <F>0.2718</F>
        <F>alta: 70% of landslides expected, 68% of unseen</F>
      </Row>
    </GDALRasterAttributeTable>
  </PAMRasterBand>
</PAMDataset>