<PAMDataset>
  <PAMRasterBand band="1">
    <GDALRasterAttributeTable tableType="thematic">
      <FieldDefn index="0"><Name>Value</Name><Type>0</Type><Usage>5</Usage></FieldDefn>
      <FieldDefn index="1"><Name>Rock</Name><Type>2</Type><Usage>2</Usage></FieldDefn>
      <Row index="0"><F>10</F><F>shale</F></Row>
      <Row index="1"><F>20</F><F>granite</F></Row>
      <Row index="2"><F>30</F><F>schist</F></Row>
    </GDALRasterAttributeTable>
  </PAMRasterBand>
</PAMDataset>
